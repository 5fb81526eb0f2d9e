abi <abi/4.0>,

profile cordon "/usr/{bin,share/cordon/claude-code/libexec}/cordon{,-hook}" flags=(unconfined) {
  userns,
}
