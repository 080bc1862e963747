export { rollout } from './fleet/rollout.js';
export { moduleLifecycle } from './module-lifecycle.js';
export { notifyWebhook } from './notify-webhook.js';
export { quickCheck } from './quick-check.js';
export { scheduledRefresh } from './scheduled-refresh.js';
export { whichStore } from './which-store.js';
