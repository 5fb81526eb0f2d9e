import { eventually } from './world.js';

/** An interactive client, in a real terminal. */
export function openTerminal(world, command = 'claude --permission-mode default --allowedTools Bash,CronCreate') {
  const tmux = (args) => world.must(`tmux -S ${world.root}/t ${args}`);
  tmux(`-f /dev/null new-session -d -x 130 -y 70 "${command}"`);
  const screen = () => world.sh(`tmux -S ${world.root}/t capture-pane -pJ -S -200`).text;
  world.afterwards(() => {
    if (process.env.CORDON_TEST_SCREENS) console.log(screen());
    world.sh(`tmux -S ${world.root}/t kill-server; sleep 0.5`);
  });
  const expect = (pattern) => eventually(() => pattern.test(screen()), screen);
  const press = (keys) => {
    world.must('sleep 0.3');
    tmux(`send-keys ${keys}`);
  };
  const type = async (text) => {
    tmux(`send-keys -l '${text}'`);
    await eventually(() => screen().includes(text.replace('/cordon:', '').slice(0, 20)), screen);
    press('Enter');
  };
  return { screen, expect, type, press };
}
