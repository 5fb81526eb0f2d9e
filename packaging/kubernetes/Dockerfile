# Claude Code with Cordon attached for every user. Put Cordon's .deb for Debian 12 beside this file, then:
#
#   docker build -t cordon-agent .
#
# Add your project's toolchains in an image that starts from this one.
ARG BASE=docker.io/library/node:22-bookworm-slim
FROM $BASE

COPY cordon_*.deb /tmp/
RUN apt-get update \
 && apt-get install -y --no-install-recommends /tmp/cordon_*.deb ca-certificates git \
 && rm -rf /tmp/cordon_*.deb /var/lib/apt/lists/*

ARG CLAUDE_CODE_VERSION=2.1.358
RUN npm install --global "@anthropic-ai/claude-code@$CLAUDE_CODE_VERSION" \
 && rm -rf /root/.npm \
 && cordon setup claude-code --managed

# The home and the project go on a volume, because the kernel cannot put a layer on the container's own overlay.
RUN useradd --uid 10000 --user-group --home-dir /work/home --no-create-home --shell /bin/bash agent \
 && git config --system user.name Agent \
 && git config --system user.email agent@example.invalid
USER 10000:10000
ENV HOME=/work/home SHELL=/bin/bash DISABLE_AUTOUPDATER=1
ENTRYPOINT ["cordon", "headless", "--"]
