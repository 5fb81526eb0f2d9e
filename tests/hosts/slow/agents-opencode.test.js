import { testHost } from '../support/other-host-tests.js';

testHost('opencode');
