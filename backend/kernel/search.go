package kernel

// SkipTo gives a position in data before which a text, which is not empty, does not begin.
// It is mostly where the text does begin, or near the end.
func SkipTo(data []byte, text string) int {
	const stride = 32
	places := (len(data) - len(text) + 1) &^ (stride - 1)
	if !hasAVX2 || places <= 0 {
		return 0
	}
	middle, last := len(text)/2, len(text)-1
	return findThree(&data[0], places, middle, last, uint32(text[0]), uint32(text[middle]), uint32(text[last]))
}
