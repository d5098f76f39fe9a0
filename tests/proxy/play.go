package proxy

import (
	"encoding/binary"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// This file lets the proxy play another broker than the one behind it: an older one, or a hosted one with its own policies.

// Answer shows each later request of a kind to a function. Where that gives a response, the client gets it and the
// broker never sees the request.
func (k *KafkaProxy) Answer(key kmsg.Key, answer func(kmsg.Request) kmsg.Response) {
	k.answerers.Store(key, answer)
}

// CapVersions tells new connections that the brokers know no later version of these requests. A negative one hides
// the request altogether, and nil lifts all caps.
func (k *KafkaProxy) CapVersions(caps map[kmsg.Key]int16) { k.caps.Store(&caps) }

// play gives the frame to send for a request and, if its reply must change, the function that changes it.
func (k *KafkaProxy) play(request Request) (frame []byte, edit func(reply []byte) []byte) {
	if caps := k.caps.Load(); caps != nil && request.Key() == kmsg.ApiVersions {
		return request, func(reply []byte) []byte { return capped(request, reply, *caps) }
	}
	answer, ok := k.answerers.Load(request.Key())
	if !ok {
		return request, nil
	}
	decoded, err := request.Decode()
	if err != nil {
		return request, nil
	}
	response := answer.(func(kmsg.Request) kmsg.Response)(decoded)
	if response == nil {
		return request, nil
	}
	response.SetVersion(decoded.GetVersion())
	// A harmless request takes its place, so that the replies keep their order.
	harmless := new(kmsg.RequestFormatter).AppendRequest(nil, kmsg.NewPtrApiVersionsRequest(), int32(request.correlation()))
	return harmless, func([]byte) []byte { return frameOf(request, response) }
}

func capped(request Request, reply []byte, caps map[kmsg.Key]int16) []byte {
	response := kmsg.NewPtrApiVersionsResponse()
	response.Version = request.version()
	if response.ReadFrom(reply[8:]) != nil || response.ErrorCode != 0 {
		return reply // The client asks again, with a version that the broker knows.
	}
	var known []kmsg.ApiVersionsResponseApiKey
	for _, api := range response.ApiKeys {
		if most, isCapped := caps[kmsg.Key(api.ApiKey)]; isCapped {
			api.MaxVersion = min(api.MaxVersion, most)
		}
		if api.MaxVersion >= api.MinVersion {
			known = append(known, api)
		}
	}
	response.ApiKeys = known
	return frameOf(request, response)
}

func frameOf(request Request, response kmsg.Response) []byte {
	frame := binary.BigEndian.AppendUint32(make([]byte, 4), request.correlation())
	if response.IsFlexible() && request.Key() != kmsg.ApiVersions {
		frame = kbin.AppendUvarint(frame, 0) // The header has no tags.
	}
	frame = response.AppendTo(frame)
	binary.BigEndian.PutUint32(frame, uint32(len(frame)-4))
	return frame
}
