# Not run: this image has been neither built nor started.
#
#   docker build -f deploy/Dockerfile -t pcgateway .
#   docker run -p 127.0.0.1:8000:8000 -v pcgateway:/data pcgateway
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
ARG TARGETARCH
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN deploy/build.sh /out "linux/$TARGETARCH" && mkdir /out/data

FROM gcr.io/distroless/static-debian12:nonroot
ARG TARGETARCH
COPY --from=build /out/pcgateway-linux-$TARGETARCH /usr/local/bin/pcgateway
COPY --from=build --chown=nonroot:nonroot /out/data /data
ENV PCGATEWAY_DATA_DIR=/data
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["pcgateway"]
CMD ["serve", "--listen", ":8000"]
