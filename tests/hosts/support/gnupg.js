// The real GnuPG, with a key that signs and decrypts.

export function makeGpgKey(world) {
  world.must(`gpg --batch --quiet --passphrase '' --quick-generate-key 'Test <test@example.test>' future-default default never 2>&1
    git config --global commit.gpgsign true`);
  world.afterwards(() => world.sh('gpgconf --kill all'));
}
