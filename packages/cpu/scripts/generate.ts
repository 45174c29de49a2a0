import { fileURLToPath } from 'node:url';
import { generateArguments } from '@loglik/kernel-arguments';

generateArguments(fileURLToPath(new URL('..', import.meta.url)), 'cpu');
