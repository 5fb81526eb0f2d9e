name: test

on:
  push:
  pull_request:

permissions:
  contents: read

jobs:
  macos:
    runs-on: macos-15
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - run: tests/run
      - name: What Seatbelt refused
        if: failure()
        run: log show --last 30m --style compact --predicate 'eventMessage CONTAINS "cordon call"' | tail -n 300

  # As most users have it: AppArmor forbids user namespaces, so the suite meets the Landlock backend.
  ubuntu-as-shipped:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - run: tests/run "unit sandbox"
      - name: The AppArmor profile gives the full backend
        run: |
          ./install.sh
          sudo ~/.local/share/cordon/apparmor.sh
          ~/.local/bin/cordon doctor --json | grep '"backend":"linux"'

  ubuntu-with-namespaces:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: tests/run
