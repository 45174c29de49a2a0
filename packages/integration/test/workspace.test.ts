import { isLoss } from '../../conformance/src/tested-op.js';
import { testWorkspace } from './workspace.js';

testWorkspace((op) => isLoss(op) && !op.isComposed);
