FROM python:3.11.13-slim-bookworm

# The GPU workers' image adds `train`, whose torch brings its own CUDA libraries.
# They need NVIDIA driver 580 or later on the host.
ARG EXTRAS=cluster,mastodon,parquet,x

RUN useradd --create-home --uid 10001 sidewatch
RUN --mount=type=bind,target=/source \
    pip install --no-cache-dir --constraint /source/constraints.txt "/source[${EXTRAS}]"

USER 10001
WORKDIR /home/sidewatch
# A volume takes the owner of the folder that it is first mounted on.
RUN mkdir --parents grafana/provisioning grafana/dashboards
ENTRYPOINT ["sidewatch"]
CMD ["--help"]
