import * as z from 'zod';

// Zod's own lists and maps describe every fault, and a few megabytes of faults would fill the heap. These stop at the
// first. They check their members, and do not transform them.

export function jsonSchema(schema: z.ZodType): object {
  const { $schema: _, ...rest } = z.toJSONSchema(schema, { io: 'input' });
  return rest;
}

/** Reports a member's first fault as the collection's own. */
function passes(schema: z.ZodType, member: unknown, key: string | number, issues: z.core.$ZodRawIssue[]): boolean {
  const [issue] = schema.safeParse(member).error?.issues ?? [];
  if (issue) issues.push({ ...issue, input: member, path: [key, ...issue.path] } as z.core.$ZodRawIssue);
  return !issue;
}

export function listOf<T>(item: z.ZodType<T>, most?: number) {
  const list = z.array(z.unknown());
  return (most === undefined ? list : list.max(most))
    .check(({ value, issues }) => void value.every((member, index) => passes(item, member, index, issues)))
    .meta({ items: jsonSchema(item) }) as unknown as z.ZodType<T[], T[]>;
}

export function recordOf<T>(key: z.ZodType<string>, member: z.ZodType<T>) {
  return z
    .record(z.string(), z.unknown())
    .check(({ value, issues }) => {
      for (const one in value) if (!passes(key, one, one, issues) || !passes(member, value[one], one, issues)) return;
    })
    .meta({ propertyNames: jsonSchema(key), additionalProperties: jsonSchema(member) }) as unknown as z.ZodType<
    Record<string, T>
  >;
}
