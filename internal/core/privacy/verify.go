package privacy

import (
	"bytes"
	"regexp"
	"strings"
	"unicode"
)

// verifiers test what the built-in rules' expressions cannot.
var verifiers = map[string]func(text []byte, start, end int) bool{
	"sk-api-key":          func(text []byte, start, end int) bool { return looksRandom(text[start:end]) },
	"iban":                func(text []byte, start, end int) bool { return validIBAN(compact(text[start:end])) },
	"payment-card":        number(validCard),
	"chinese-resident-id": number(validResidentID),
	"phone":               number(func([]byte) bool { return true }),
}

// number refuses digits that are part of something longer, such as a UUID or a
// decimal fraction.
func number(valid func(digits []byte) bool) func(text []byte, start, end int) bool {
	return func(text []byte, start, end int) bool {
		joins := func(separator, neighbour byte) bool {
			return separator == '-' && hexBytes.has(neighbour) || separator == '.' && '0' <= neighbour && neighbour <= '9'
		}
		if start >= 1 && wordBytes.has(text[start-1]) || start >= 2 && joins(text[start-1], text[start-2]) ||
			end+1 < len(text) && joins(text[end], text[end+1]) {
			return false
		}
		return valid(compact(text[start:end]))
	}
}

func compact(text []byte) []byte {
	return bytes.Join(bytes.FieldsFunc(text, func(r rune) bool { return r == ' ' || r == '-' }), nil)
}

// cardNumber is a known network's prefix with one of its lengths.
var cardNumber = regexp.MustCompile(`^(?:3[47]\d{13}|(?:4\d|5[1-5]|2[2-7]|35|6[045])\d{14}|62\d{14,17})$`)

// validCard applies Luhn's check.
func validCard(digits []byte) bool {
	sum := 0
	for i, b := range digits {
		digit := int(b - '0')
		if (len(digits)-i)%2 == 0 {
			digit = digit*2%10 + digit/5
		}
		sum += digit
	}
	return sum%10 == 0 && cardNumber.Match(digits)
}

// validIBAN applies ISO 7064's MOD 97-10.
func validIBAN(iban []byte) bool {
	remainder := 0
	for i := range iban {
		if b := iban[(i+4)%len(iban)]; b <= '9' {
			remainder = (remainder*10 + int(b-'0')) % 97
		} else {
			remainder = (remainder*100 + int(b-'A') + 10) % 97
		}
	}
	return remainder == 1 && len(iban) >= 15
}

// validResidentID applies ISO 7064's MOD 11-2, in which X is ten.
func validResidentID(id []byte) bool {
	remainder := 0
	for _, b := range id {
		remainder = (remainder*2 + min(int(b-'0'), 10)) % 11
	}
	return remainder == 1
}

// looksRandom tells a key from words joined by hyphens.
func looksRandom(key []byte) bool {
	for word := range strings.FieldsFuncSeq(string(key), func(r rune) bool { return r == '-' || r == '_' }) {
		if len(word) >= 20 && (strings.ContainsAny(word, digits) || word != strings.ToLower(word) && word != strings.ToUpper(word)) {
			return true
		}
	}
	// Hyphens may fall anywhere in a key, but words seldom change their case.
	changes := 0
	for i := 1; i < len(key); i++ {
		if unicode.IsLower(rune(key[i-1])) && unicode.IsUpper(rune(key[i])) {
			changes++
		}
	}
	return changes >= 3 && bytes.ContainsAny(key, digits)
}
