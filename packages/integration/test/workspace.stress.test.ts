import { testWorkspace } from './workspace.js';

testWorkspace(() => true);
