# The image of a detached run: docker build --tag REGISTRY/labrig:VERSION .
# Add to it the programs that your scenarios run.
FROM rust:1.95-bookworm AS build
COPY . /source
RUN cargo install --locked --path /source --root /out
# The versions that labrig is tested with. They are pinned for x86-64 only.
ENV LABRIG_CACHE=/tmp/cache PATH=/out/bin:$PATH
RUN tools=$(labrig sandbox tools) \
 && helm=$(labrig sandbox fetch kubernetes-helm 4.2.0 h519d9b9_0.conda \
      3ffe57d53a8e727ac8c896efad0c2cd334bda2aa9d79332a0b63beccbbff693b --program helm) \
 && cp "$tools/kubectl" "$tools/kustomize" "$helm" /out/bin/

FROM debian:bookworm-slim
RUN apt-get update \
 && apt-get install --yes --no-install-recommends ca-certificates git \
 && rm -rf /var/lib/apt/lists/*
COPY --from=build /out/bin/ /usr/local/bin/
ENTRYPOINT ["labrig"]
