import { keeperProcess } from './process.js';

await keeperProcess(async () => (await import('../coordinator.js')).startCoordinator);
