import axe from 'axe-core';
import type { Browser, BrowserContext, BrowserContextOptions, Locator, Page } from 'playwright-core';
import { afterAll, afterEach, expect } from 'vitest';
import { launchChromium } from '../../scripts/chromium.mjs';

const WAIT_MS = 90_000;
const PHONE = { width: 360, height: 740 };

let browser: Promise<Browser> | undefined;
const contexts: BrowserContext[] = [];
const faults: string[] = [];

// Whatever a test was about, no page may throw, break its policy or ask another origin for anything.
afterEach(async () => {
  await Promise.all(contexts.splice(0).map((context) => context.close()));
  expect(faults.splice(0)).toEqual([]);
});
afterAll(async () => (await browser)?.close());

/** A page in a profile of its own, signed in with `token` if there is one. `heard` has every answer of the API. */
export async function openConsole(url: string, token?: string, options: BrowserContextOptions = {}) {
  browser ??= launchChromium();
  const context = await (await browser).newContext({ baseURL: url, ...options });
  contexts.push(context);
  context.setDefaultTimeout(WAIT_MS);
  if (token) expect((await context.request.post('/api/v1/auth/cookie', { data: { token } })).ok()).toBe(true);

  const page = await context.newPage();
  const heard: string[] = [];
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('console', (message) => {
    if (message.type() === 'error' && !message.text().startsWith('Failed to load resource'))
      faults.push(message.text());
  });
  page.on('request', (request) => {
    if (!request.url().startsWith(`${url}/`) && !request.isNavigationRequest()) faults.push(`Asked ${request.url()}`);
  });
  page.on('response', async (response) => {
    if (response.url().includes('/api/')) heard.push(await response.text().catch(() => ''));
  });
  return Object.assign(page, { heard });
}

type Scope = Page | Locator;

export const button = (scope: Scope, name: string) => scope.getByRole('button', { name, exact: true });
export const link = (scope: Scope, name: string) => scope.getByRole('link', { name, exact: true }).first();
export const card = (scope: Scope, name: string) => scope.getByRole('region', { name, exact: true });

/** Waits until the text of `where` has `text`. */
export async function shows(where: Scope, text: string | RegExp): Promise<void> {
  const element = 'goto' in where ? where.locator('main') : where;
  await expect.poll(async () => (await element.innerText()).replace(/\s+/g, ' '), { timeout: WAIT_MS }).toMatch(text);
}

/** Presses a button, and then the one in its dialog that goes ahead. */
export async function act(page: Page, opens: Locator, confirm: string, reason?: string): Promise<void> {
  await opens.click();
  if (reason) await page.getByRole('dialog').getByLabel('Reason').fill(reason);
  await button(page.getByRole('dialog'), confirm).click();
  await page.getByRole('dialog').waitFor({ state: 'detached' });
}

/** What a disabled button says, once it is disabled. */
export async function refusalOf(scope: Scope, name: string): Promise<string> {
  const disabled = scope.getByRole('button', { name, exact: true, disabled: true });
  return disabled.evaluate((one) => document.getElementById(one.getAttribute('aria-describedby'))?.textContent);
}

export async function violationsOf(page: Page): Promise<string[]> {
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate<axe.AxeResults>('axe.run({ preload: false })');
  return violations.flatMap(({ id, nodes }) =>
    nodes.map(({ html, failureSummary }) => `${id}: ${html} ${failureSummary}`),
  );
}

/** Holds what is on the screen to axe's rules: wide and light, then dark on a phone, where it may not scroll sideways. */
export async function expectAccessible(page: Page): Promise<void> {
  const wide = page.viewportSize();
  await expect.poll(() => page.locator('.loading').count(), { timeout: WAIT_MS }).toBe(0);
  expect(await violationsOf(page)).toEqual([]);
  await Promise.all([page.setViewportSize(PHONE), page.emulateMedia({ colorScheme: 'dark' })]);
  expect(await violationsOf(page)).toEqual([]);
  expect(await page.evaluate('document.documentElement.scrollWidth')).toBeLessThanOrEqual(PHONE.width);
  await Promise.all([page.setViewportSize(wide), page.emulateMedia({ colorScheme: 'light' })]);
}
