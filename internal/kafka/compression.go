package kafka

import (
	"bytes"
	"cmp"
	"sync"

	"github.com/pierrec/lz4/v4"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Compressions holds the client's option for each compression, by name.
var Compressions = map[string]kgo.Opt{
	"none":   kgo.ProducerBatchCompression(kgo.NoCompression()),
	"gzip":   kgo.ProducerBatchCompression(kgo.GzipCompression()),
	"snappy": kgo.ProducerBatchCompression(kgo.SnappyCompression()),
	"lz4":    kgo.WithCompressor(javaLZ4{}),
	"zstd":   kgo.ProducerBatchCompression(kgo.ZstdCompression()),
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
