// Command function behaves as its request says.
package main

import (
	"errors"
	"net/http"
	"strings"

	"github.com/aws/aws-lambda-go/lambda"
)

func main() {
	lambda.Start(func(request string) (string, error) {
		switch {
		case request == "fail":
			return "", errors.New("failed")
		case request == "panic":
			panic(request)
		case request == "overflow":
			return strings.Repeat("x", 7<<20), nil
		case strings.HasPrefix(request, "http://"):
			_, err := http.Get(request)
			return request, err
		}
		return request, nil
	})
}
