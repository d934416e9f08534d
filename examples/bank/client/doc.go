// Package client is the bank's typed client, which gowsdl generates from the WSDL that Sluice publishes for C6.
package client

//go:generate sh -c "go run ../../../cmd/sluice wsdl -c ../sluice.yaml C6 | go tool gowsdl -d .. -p client -o client.go /dev/stdin"
