# From the top of the repository:
#   docker build -f docker/Dockerfile -t sparsefeed .                          the server
#   docker build -f docker/Dockerfile -t sparsefeed-trainer --target trainer . an example trainer
#   docker build -f docker/Dockerfile --target packages --output dist .        the .deb and the wheel

# Debian 12, or an image made from it.
ARG BASE_IMAGE=debian:bookworm-slim


FROM ${BASE_IMAGE} AS build
WORKDIR /src
COPY scripts/setup scripts/
RUN scripts/setup --packages
COPY . .
# How many compilers run at once. Each takes up to 2 GiB.
ARG JOBS
ARG CMAKE_OPTIONS
RUN --mount=type=cache,target=/root/.cache/ccache \
    cmake --preset package ${CMAKE_OPTIONS} \
 && cmake --build --preset package --parallel "${JOBS:-$(nproc)}" \
 && cpack --preset package \
 && mkdir /dist \
 && mv build/package/*.deb /dist


FROM ${BASE_IMAGE} AS python
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends python3-venv \
 && rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb \
 && python3 -m venv /opt/venv
ENV PATH=/opt/venv/bin:$PATH


FROM python AS wheel
COPY client/python /client
RUN pip wheel --no-cache-dir --no-deps --wheel-dir /dist /client


FROM scratch AS packages
COPY --from=build /dist /
COPY --from=wheel /dist /


FROM python AS trainer
# Gigabytes, so in a layer that outlives a change to the client.
RUN pip install --no-cache-dir torch
COPY --from=wheel /dist /dist
RUN pip install --no-cache-dir /dist/*.whl \
 && useradd --uid 1000 --create-home trainer
COPY --chmod=755 examples/nnue.py /opt/
USER 1000:1000
ENTRYPOINT ["python", "-u", "/opt/nnue.py"]


FROM ${BASE_IMAGE} AS server
# Copied, because Buildah's layer cache does not see changes in a mounted stage.
COPY --from=build /dist /dist
# The user is made ahead of the package, to have a known number.
RUN useradd --uid 7411 --user-group --home-dir /nonexistent --shell /usr/sbin/nologin sparsefeed \
 && apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends /dist/*.deb \
 && rm -rf /dist /var/lib/apt/lists/* /var/cache/apt/*.bin /var/cache/apt/archives/*.deb \
 && mkdir /data \
 && mkdir -m 1777 /var/cache/sparsefeed
COPY --chmod=644 docker/sparsefeed.toml /etc/sparsefeed/
ENV SPARSEFEED_CONFIG=/etc/sparsefeed/sparsefeed.toml
# The disk cache, which whoever runs the server makes private in there.
ENV XDG_CACHE_HOME=/var/cache
VOLUME /var/cache/sparsefeed
USER 7411:7411
EXPOSE 7411 7412
HEALTHCHECK --interval=10s --timeout=5s CMD ["sparsefeed", "probe"]
ENTRYPOINT ["sparsefeed"]
CMD ["serve"]
