import { expect, it } from 'vitest';
import { describeInstance } from '../../src/model/details.js';
import { newRecord } from '../../src/model/record.js';

it("keeps users' text inside a code span on the workflow's page", () => {
  const module = './m`\n\n<img src=x onerror=alert(1)>';
  const page = describeInstance({ ...newRecord('a', 's'), life: 'live', module });
  expect(page).toBe("- **Status:** ready\n- **Module:** `./m' <img src=x onerror=alert(1)>`");
});
