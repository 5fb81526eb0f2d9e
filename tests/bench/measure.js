// Peers take turns, so that a busy moment of the machine falls on all of them.

import { execFileSync } from 'node:child_process';
import fs from 'node:fs';

export const median = (values) => [...values].sort((a, b) => a - b)[values.length >> 1];

export const sh = (script, cwd = process.cwd()) => execFileSync('bash', ['-ec', script], { cwd, encoding: 'utf8' }).trim();

/** The median of each whole process, in ms. A command is [line, { cwd, input, prepare }]. */
export function timeInTurns(commands, { rounds = 10, runs = 50, warmup = 3 } = {}) {
  const times = commands.map(() => []);
  const file = `${process.env.HOME}/.times.json`;
  for (let round = 0; round < rounds; round++) {
    commands.forEach(([line, { cwd, prepare } = {}], index) => {
      const options = ['--shell=none', '--style=none', `--warmup=${warmup}`, `--runs=${runs}`, `--export-json=${file}`];
      execFileSync('hyperfine', [...options, ...(prepare ? [`--prepare=${prepare}`] : []), line], { cwd, stdio: ['ignore', 'ignore', 'pipe'] });
      times[index].push(...JSON.parse(fs.readFileSync(file)).results[0].times);
    });
  }
  return times.map((each) => median(each) * 1000);
}

export function report(measure, ours, peer, theirs) {
  console.log(`| ${measure} | ${ours.toFixed(2)} | ${peer} | ${theirs.toFixed(2)} | ${(ours / theirs).toFixed(2)} |`);
}

/** A git project in the home, with a session of the same name. */
export function project(name, fill = '') {
  const directory = `${process.env.HOME}/${name}`;
  sh(`mkdir -p ${directory}/{.claude,.vscode}; cd ${directory}; touch .mcp.json; git init -q -b main; ${fill}`);
  return directory;
}
