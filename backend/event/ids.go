package event

import (
	"encoding/hex"
	"strings"

	"github.com/zeebo/xxh3"
)

// IDOf gives the stored id for any text that is sent as one. Hex digits stand for themselves, also in a UUID,
// if there are no more than digits. Other text stands for its hash, which is the same in every process.
func IDOf(text string, digits int) string {
	text = WithoutDashes(text)
	if id, ok := NormalizeID(text, digits); ok {
		return id
	}
	hash := xxh3.HashString128(text).Bytes()
	return hex.EncodeToString(hash[:digits/2])
}

// WithoutDashes gives the digits of a UUID, and any other text as it is.
func WithoutDashes(text string) string {
	const uuidLength, uuidDigits = 36, 32
	if len(text) == uuidLength && strings.Count(text, "-") == uuidLength-uuidDigits {
		if id, ok := NormalizeID(strings.ReplaceAll(text, "-", ""), uuidDigits); ok {
			return id
		}
	}
	return text
}
