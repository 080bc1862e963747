export { isProgram, onPath } from '../../engine/path.js';
