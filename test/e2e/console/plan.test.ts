import { expect, test } from 'vitest';
import { act, button, card, expectAccessible, link, openConsole, refusalOf, shows } from '../../support/browser.js';
import { member, startTeam } from '../../support/team.js';
import { folderWith, until } from '../../support/world.js';

const { world, url, planner, operator, admin } = await startTeam();
const { tempeh } = world;

const module = folderWith({
  'main.tf': `variable "size" { default = "small" }
    variable "old" { default = true }
    variable "note" { default = "one\\ntwo\\nthree\\n" }
    resource "terraform_data" "app" { input = var.note }
    resource "terraform_data" "database" { triggers_replace = var.size }
    resource "terraform_data" "old" { count = var.old ? 1 : 0 }
    resource "terraform_data" "a_new" { count = var.old ? 0 : 1 }
    check "size" {
      assert {
        condition     = var.size != "huge"
        error_message = "That is costly."
      }
    }
    output "size" { value = var.size }`,
});

async function pending(name: string, inputs = { size: 'large' }, settings = {}) {
  await tempeh.instance(name).apply({ module });
  if (Object.keys(settings).length > 0) await tempeh.instance(name).set(settings);
  const { planId } = await planner.tempeh.instance(name).plan({ inputs, reason: 'More room' });
  return `/instances/${name}/plans/${planId}`;
}

const answersOf = async (instance: string) =>
  (await tempeh.audit({ instance })).filter(({ action }) => ['approve', 'reject'].includes(action));

test('shows deletes, replacements and warnings first, folds by resource, and rejects with a reason', async () => {
  const page = await openConsole(url, operator.token);
  await page.goto(await pending('diff', { size: 'huge', old: false, note: 'one\n2\nthree\n' }));
  await shows(
    page,
    /asked for by planner.*More room.*2 changes to look at first.*Warning: .*That is costly.*input note; input old; input size/,
  );
  const changes = card(page, 'Changes');
  expect(await changes.locator('summary .mono').allInnerTexts()).toEqual(
    ['old[0]', 'database', 'app', 'a_new[0]'].map((name) => `terraform_data.${name}`),
  );
  await shows(changes, /triggers_replace forces replacement "small" "huge"/);
  const note = changes.locator('.attribute').filter({ hasText: /^input\s*one/ });
  expect([await note.locator('del').allInnerTexts(), await note.locator('ins').allInnerTexts()]).toEqual([
    ['two'],
    ['2'],
  ]);
  await shows(card(page, 'Outputs'), 'size "small" "huge"');
  await expectAccessible(page);

  await button(page, 'Fold all').click();
  expect(await changes.locator('.attribute').count()).toBe(0);
  await changes.getByText('terraform_data.database').click();
  await shows(changes, 'forces replacement');
  await link(page, 'As text').click();
  await shows(card(page, "Plan's text"), 'terraform_data.database must be replaced');

  await act(page, button(page, 'Reject'), 'Reject the plan', 'Too costly');
  await shows(page, /diff Ready/);
  await page.goBack();
  await shows(page, /Rejected.*operator rejected this plan Too costly/);
  expect(await answersOf('diff')).toMatchObject([{ action: 'reject', by: 'operator', reason: 'Too costly' }]);
});

test('a plan that is replaced while its dialog is open cannot be approved', async () => {
  const page = await openConsole(url, operator.token);
  await page.goto(await pending('replaced'));
  await button(page, 'Approve').click();
  await planner.tempeh.instance('replaced').plan({ inputs: { size: 'other' } });
  expect(await refusalOf(page.getByRole('dialog'), 'Approve and apply')).toMatch('A newer plan has replaced this one');
  await page.getByLabel('Reason').press('Enter');
  await button(page, 'Go back').click();
  await shows(card(page, 'Changes'), '"large"');
  await link(page, 'Read the new plan').click();
  await shows(card(page, 'Changes'), '"other"');
  expect(await answersOf('replaced')).toEqual([]);
});

test('an approval from a page that has not heard of the newer plan is refused', async () => {
  const page = await openConsole(url, operator.token);
  await page.goto(await pending('unheard'));
  await button(page, 'Approve').click();
  await page.route('**/overview', (route) => route.abort());
  const { planId } = await planner.tempeh.instance('unheard').plan({ inputs: { size: 'other' } });
  await button(page, 'Approve and apply').click();
  await shows(page, /It did not succeed.*does not await approval/);
  expect(await tempeh.instance('unheard').status()).toMatchObject({ stateVersion: 1, pendingPlan: { id: planId } });
});

test('a double click acts once, and so does a command that is sent again after its answer was lost', async () => {
  const page = await openConsole(url, operator.token);
  await page.goto(await pending('twice'));
  await button(page, 'Approve').dblclick();
  await page.route('**/approve', (route) => route.fetch().then(() => route.abort()), { times: 1 });
  // Until it is sent again, the page is not to learn what became of it.
  await page.route('**/overview', (route) => route.abort());
  await button(page, 'Approve and apply').dblclick();
  await shows(page.getByRole('dialog'), 'It may or may not have arrived');
  await button(page, 'Go back').click();
  await button(page, 'Approve').click();
  await page.getByLabel('Reason').fill('Once more');
  await button(page, 'Approve and apply').dblclick();
  await shows(page, 'Apply of twice Succeeded');
  expect(await answersOf('twice')).toMatchObject([{ outcome: 'accepted', result: 'succeeded' }]);
});

test('says that an approval overrides protection, and shows changes that take no room', async () => {
  const path = await pending('guarded', { size: 'sm\u200ball', note: 'one\ntwo\nthree' }, { protect: true });
  const page = await openConsole(url, operator.token);
  await page.goto(path);
  await shows(card(page, 'Changes'), /"small" "sm\\u\{200b\}all".*three three \(no line break at the end\)/);
  await button(page, 'Approve').click();
  await shows(
    page.getByRole('dialog'),
    /guarded is protected.*An approval overrides that.*Replace terraform_data\.database/,
  );
});

test('shows a change in the middle of a long value, and warns where the diff cannot show every change', async () => {
  const note = (middle: string) => `${'start\n'.repeat(400)}${middle}\n${'end\n'.repeat(400)}`;
  await tempeh.instance('long').apply({ module, inputs: { note: note('deny!') } });
  const page = await openConsole(url, operator.token);
  const open = async (note: string) =>
    page.goto(`/instances/long/plans/${(await tempeh.instance('long').plan({ inputs: { note } })).planId}`);
  await open(note('allow'));
  await shows(card(page, 'Changes'), /2300 unchanged characters.*start deny! allow end/);
  await open(`first\n${note('allow')}last\n`);
  await shows(page, /too long to compare by attribute.*input too long to show whole/);
  await link(page, 'As text').click();
  await page.getByLabel('Find lines').fill('allow');
  await shows(card(page, "Plan's text"), /\+ allow/);
});

test('shows who has approved, and waits for others than the author', async () => {
  const path = await pending('paired', { size: 'large' }, { approvals: 2 });
  const author = await openConsole(url, planner.token);
  await author.goto(path);
  expect(await refusalOf(author, 'Approve')).toMatch('needs the role operator');

  const first = await openConsole(url, operator.token);
  await first.goto(path);
  await act(first, button(first, 'Approve'), 'Give my approval', 'Fine by me');
  await link(first, 'Review the plan').click();
  expect(await refusalOf(first, 'Approve')).toMatch('You have approved it already');
  await shows(author, /Approved by operator\. It needs 1 more approval.*Fine by me/);
  expect((await tempeh.instance('paired').status()).stateVersion).toBe(1);

  const second = await openConsole(url, admin.token);
  await second.goto(path);
  await act(second, button(second, 'Approve'), 'Approve and apply');
  await shows(author, 'This plan was run, and made state version 2');

  const { planId } = await operator.tempeh.instance('paired').plan({ inputs: { size: 'own' } });
  await first.goto(`/instances/paired/plans/${planId}`);
  expect(await refusalOf(first, 'Approve')).toMatch('and so cannot approve it');
});

test('shows an action before the other changes, with what it is given', async () => {
  const acting = folderWith({
    'main.tf': `action "local_command" "tell" {
        config {
          command   = "echo"
          arguments = ["everyone"]
        }
      }
      resource "terraform_data" "app" {
        lifecycle {
          action_trigger {
            events  = [after_create]
            actions = [action.local_command.tell]
          }
        }
      }`,
  });
  const { planId } = await tempeh.instance('acting').plan({ module: acting, engine: 'terraform' });
  const page = await openConsole(url, operator.token);
  await page.goto(`/instances/acting/plans/${planId}`);
  await shows(page, /to look at first Invoke action\.local_command\.tell/);
  await shows(
    card(page, 'Changes'),
    /will be invoked, on after_create of terraform_data\.app.*"everyone".*Create terraform_data\.app/,
  );
});

test('keeps markup, and characters that reorder a line, as text', async () => {
  const markup = '<img src=x onerror=alert(1)>';
  const loud = folderWith({
    'main.tf': `variable "text" { type = string }
      resource "terraform_data" "one" {
        for_each = toset([var.text])
        input    = var.text
        provisioner "local-exec" { command = "echo '\${var.text}'" }
      }
      output "text" { value = var.text }`,
  });
  const text = `${markup}\u202egnp.exe`;

  await tempeh.instance('loud').apply({ module: loud, inputs: { text }, reason: text });
  const [{ planId, operationId }] = await tempeh.instance('loud').history();
  const page = await openConsole(url, operator.token);
  const below = ['', '/resources', '/history', `/plans/${planId}`, `/operations/${operationId}`];
  for (const path of [...below.map((one) => `/instances/loud${one}`), '/audit?instance=loud', '/search?text=onerror']) {
    await page.goto(path);
    await shows(page, /<img src=x onerror=alert\(1\)>\\u202egnp\.exe/);
    expect(await page.locator('img').count()).toBe(0);
    expect(await page.content()).not.toContain('\u202e');
  }
});

test('is not there for someone whose labels do not cover its instance', async () => {
  const path = await pending('theirs');
  const outsider = await member(world, url, { name: 'outsider', role: 'admin', labels: { team: 'other' } });
  const page = await openConsole(url, outsider.token);
  await page.goto(path);
  await shows(page, 'There is no instance named theirs');
  await page.goto('/');
  await shows(page, 'None has the labels that your role covers');
  await until('the page has read the fleet', () => page.heard.some((text) => text.includes('"fleet":0')));
  expect(page.heard.join()).not.toContain('terraform_data');
});
