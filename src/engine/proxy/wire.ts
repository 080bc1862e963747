// Just enough of protobuf and gRPC framing to look at top-level fields. Everything else passes through undecoded.

const FRAME_HEADER_BYTES = 5;
const FIXED_BYTES: Record<number, number> = { 1: 8, 5: 4 };

export interface Field {
  number: number;
  /** The payload, without tag or length. */
  value: Buffer;
  /** The whole field as it was encoded. */
  raw: Buffer;
}

/** Throws on a message that is cut short or not protobuf. */
export function* fieldsOf(message: Buffer): Generator<Field> {
  let at = 0;
  const varint = () => {
    let value = 0;
    for (let scale = 1; ; scale *= 128) {
      const byte = message.readUInt8(at++);
      value += (byte & 0x7f) * scale;
      if (byte < 0x80) return value;
    }
  };
  while (at < message.length) {
    const start = at;
    const tag = varint();
    const wireType = tag % 8;
    const length = wireType === 2 ? varint() : FIXED_BYTES[wireType];
    const valueStart = at;
    if (length !== undefined) at += length;
    else if (wireType === 0) varint();
    else throw new Error('unknown protobuf wire type');
    if (at > message.length) throw new Error('truncated protobuf message');
    yield { number: Math.floor(tag / 8), value: message.subarray(valueStart, at), raw: message.subarray(start, at) };
  }
}

export function fieldOf(message: Buffer, number: number): Buffer | undefined {
  for (const field of fieldsOf(message)) if (field.number === number) return field.value;
  return undefined;
}

export function frame(message: Buffer = Buffer.alloc(0)): Buffer {
  const header = Buffer.alloc(FRAME_HEADER_BYTES);
  header.writeUInt32BE(message.length, 1);
  return Buffer.concat([header, message]);
}

/** The message of a body that holds exactly one, uncompressed. */
export function unframe(body: Buffer): Buffer {
  const whole = body.length >= FRAME_HEADER_BYTES && body.readUInt32BE(1) === body.length - FRAME_HEADER_BYTES;
  if (!whole || body[0] !== 0) throw new Error('unexpected gRPC framing');
  return body.subarray(FRAME_HEADER_BYTES);
}
