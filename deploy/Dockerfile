# From the top of the repository: docker build -f deploy/Dockerfile -t nextwhen .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH VERSION
RUN --mount=type=cache,target=/root/.cache/go-build \
    GOARCH=$TARGETARCH scripts/build /out/nextwhen "$VERSION" && mkdir /out/empty

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build --chown=65532:65532 /out/empty /tmp
COPY --from=build --chown=65532:65532 /out/empty /data
COPY --from=build /out/nextwhen /usr/local/bin/
COPY LICENSE /
USER 65532:65532
WORKDIR /data
EXPOSE 8642
ENTRYPOINT ["nextwhen"]
CMD ["serve"]
