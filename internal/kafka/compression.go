package kafka

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"sync"
	"sync/atomic"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Compressions holds the compressor of each compression, by name. That of none is nil.
var Compressions = map[string]kgo.Compressor{
	"none":   nil,
	"gzip":   clientCompressor(kgo.GzipCompression()),
	"snappy": clientCompressor(kgo.SnappyCompression()),
	"lz4":    javaLZ4{},
	"zstd":   clientCompressor(kgo.ZstdCompression()),
}

func clientCompressor(codec kgo.CompressionCodec) kgo.Compressor {
	compressor, _ := kgo.DefaultCompressor(codec) // It fails only for an unknown codec.
	return compressor
}

// batchCompressor is an output's compressor, but for a dead letter that must be squeezed to fit its topic.
type batchCompressor struct {
	usual     kgo.Compressor
	squeezeTo atomic.Int64 // bytes, or 0 for the usual compression
}

func (c *batchCompressor) Compress(dst *bytes.Buffer, src []byte, flags ...kgo.CompressFlag) ([]byte, kgo.CompressionCodecType) {
	if room := c.squeezeTo.Load(); room > 0 {
		return squeeze(src, int(room))
	}
	if c.usual == nil {
		return src, kgo.CodecNone
	}
	return c.usual.Compress(dst, src, flags...)
}

// squeeze compresses as hard as it takes to fit in room, since the record's own producer may have used any compression
// at any level. If nothing fits, it gives more than room. It prefers gzip, which every broker and consumer knows.
func squeeze(src []byte, room int) ([]byte, kgo.CompressionCodecType) {
	const hopeless = 4 // times the room, from which the slow levels are not tried
	if len(src) <= room {
		return src, kgo.CodecNone
	}
	quick := zstdAt(zstd.SpeedDefault, src)
	if len(quick) > hopeless*room {
		return quick, kgo.CodecZstd
	}
	var gzipped bytes.Buffer
	w, _ := gzip.NewWriterLevel(&gzipped, gzip.BestCompression) // Neither this level nor a write to memory fails.
	_, _ = w.Write(src)
	_ = w.Close()
	switch {
	case gzipped.Len() <= room:
		return gzipped.Bytes(), kgo.CodecGzip
	case len(quick) <= room:
		return quick, kgo.CodecZstd
	}
	return zstdAt(zstd.SpeedBestCompression, src), kgo.CodecZstd
}

// zstdAt looks megabytes back for a match, as the Java client does. The Go client's own looks back 64 kB.
func zstdAt(level zstd.EncoderLevel, src []byte) []byte {
	w, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(level), zstd.WithEncoderConcurrency(1), zstd.WithLowerEncoderMem(true), zstd.WithSingleSegment(false))
	return w.EncodeAll(src, nil)
}

// javaLZ4 frames lz4 as the Java client does. The Go client's blocks of 4 MB make the broker and every consumer
// allocate as much for each batch, and its checksum repeats the batch's own.
type javaLZ4 struct{}

var lz4Writers = sync.Pool{New: func() any {
	w := lz4.NewWriter(nil)
	_ = w.Apply(lz4.BlockSizeOption(lz4.Block64Kb), lz4.ChecksumOption(false))
	return w
}}

func (javaLZ4) Compress(dst *bytes.Buffer, src []byte, _ ...kgo.CompressFlag) ([]byte, kgo.CompressionCodecType) {
	w := lz4Writers.Get().(*lz4.Writer)
	defer lz4Writers.Put(w)
	w.Reset(dst)
	_, err := w.Write(src)
	if cmp.Or(err, w.Close()) != nil {
		return nil, kgo.CodecError
	}
	return dst.Bytes(), kgo.CodecLz4
}
