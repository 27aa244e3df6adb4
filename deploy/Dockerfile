# One image for Ray's head, its workers and drivers. From the repository's root:
#   docker build -f deploy/Dockerfile -t mnemolog .
FROM python:3.11-slim-bookworm

# A driver must have the cluster's versions of Ray and Python. raycluster.yaml names this one too.
ARG RAY_VERSION=2.61.0
# For the GPU group: cloud,server,multimodal
ARG EXTRAS=cloud,server

# KubeRay's health probes call wget.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends wget \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 mnemolog

COPY . /tmp/source
RUN pip install --no-cache-dir "/tmp/source[${EXTRAS}]" "ray[serve]==${RAY_VERSION}" \
    && rm -rf /tmp/source

USER 1000
WORKDIR /home/mnemolog
ENV RAY_AUTH_MODE=token \
    RAY_USAGE_STATS_ENABLED=0 \
    ARROW_DEFAULT_MEMORY_POOL=system \
    PYTHONUNBUFFERED=1

# This leaves the default encoder and the compiled kernels in the image, so no node fetches them at its start.
RUN mnemolog warm

COPY deploy/job.py deploy/serve.yaml ./
CMD ["mnemolog", "--help"]
