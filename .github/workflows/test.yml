name: test

on:
  push:
  pull_request:

permissions:
  contents: read

jobs:
  macos:
    strategy:
      fail-fast: false
      matrix:
        system: [macos-15, macos-26]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 150
    env:
      CORDON_TEST_DISPOSABLE: 1
    steps:
      - uses: actions/checkout@v4
      - run: tests/run --full
      - name: What this Mac says of each assumption
        if: always()
        run: HOME=$(mktemp -d "$HOME/doctor.XXXX") build/test/bin/cordon doctor --json || true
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
