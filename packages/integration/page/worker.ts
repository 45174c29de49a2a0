import { check, type Request } from './check.js';

addEventListener('message', ({ data }: MessageEvent<Request>) => {
  check(data).then(postMessage, reportError);
});
