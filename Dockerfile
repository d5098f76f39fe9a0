FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS
ARG TARGETARCH
ARG VERSION=dev
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath \
      -ldflags "-s -w -X github.com/sluice/sluice/internal/cli.version=$VERSION" -o /sluice ./cmd/sluice

# Certificates and a user that is not root, but no shell.
FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /sluice /usr/local/bin/sluice
EXPOSE 4195
ENTRYPOINT ["/usr/local/bin/sluice"]
CMD ["run", "/etc/sluice/config.yaml"]
