//go:build toolward_http

// `toolward build` sets that tag if the program imports net/http, which would otherwise triple its size.

package toolward

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"unsafe"
)

const maxErrorBodyBytes = 2000

//go:wasmimport toolward http
func hostHTTP(head unsafe.Pointer, headLength uint32, body unsafe.Pointer, bodyLength uint32) uint32

// roundTrip is what every http.Transport does in a tool. `toolward build` has net/http call it by this name.
//
//go:linkname roundTrip toolward.roundTrip
func roundTrip(transport *http.Transport, request *http.Request) (*http.Response, error) {
	errorAnswer.body = ""
	sent, err := takeBody(request)
	if err != nil {
		return nil, err
	}
	if err := checkSettings(transport, request); err != nil {
		return nil, err
	}
	head, err := requestHead(request)
	if err != nil {
		return nil, err
	}
	body := &responseBody{ctx: request.Context()}
	body.answer.number = hostHTTP(start(head), uint32(len(head)), start(sent), uint32(len(sent)))
	response, err := responseHead(request, body)
	if err != nil {
		body.Close()
		return nil, err
	}
	if response.StatusCode >= http.StatusBadRequest {
		noteError(response, body)
	}
	return response, nil
}

func takeBody(request *http.Request) ([]byte, error) {
	if request.Body == nil {
		return nil, nil
	}
	defer request.Body.Close()
	return io.ReadAll(request.Body)
}

// checkSettings refuses what the host would otherwise ignore, since it makes the connection itself.
func checkSettings(transport *http.Transport, request *http.Request) error {
	if tls := transport.TLSClientConfig; tls != nil && request.URL.Scheme == "https" {
		ownTrust := tls.InsecureSkipVerify || tls.RootCAs != nil || tls.VerifyPeerCertificate != nil || tls.VerifyConnection != nil
		if ownTrust || len(tls.Certificates) > 0 || tls.GetClientCertificate != nil {
			return errors.New("toolward checks a server's certificate itself, and sends none: remove TLSClientConfig")
		}
	}
	if transport.Proxy != nil {
		if proxy, err := transport.Proxy(request); err != nil || proxy != nil {
			return errors.New("a tool cannot choose a proxy: toolward makes the connection")
		}
	}
	return nil
}

func requestHead(request *http.Request) ([]byte, error) {
	// http.Client has already made a header of the user's name and password.
	url := *request.URL
	url.User = nil
	url.Fragment = ""
	headers := [][2]string{}
	for name, values := range request.Header {
		for _, value := range values {
			headers = append(headers, [2]string{name, value})
		}
	}
	method := request.Method
	if method == "" {
		method = http.MethodGet
	}
	return json.Marshal(map[string]any{"method": method, "url": url.String(), "headers": headers})
}

func responseHead(request *http.Request, body *responseBody) (*http.Response, error) {
	part, err := body.answer.next(request.Context())
	if err != nil {
		return nil, err
	}
	var head struct {
		Status  int
		Headers [][2]string
	}
	if err := json.Unmarshal(part, &head); err != nil {
		return nil, err
	}
	header := http.Header{}
	for _, pair := range head.Headers {
		header.Add(pair[0], pair[1])
	}
	length, err := strconv.ParseInt(header.Get("Content-Length"), 10, 64)
	if err != nil {
		length = -1
	}
	return &http.Response{
		Status:        fmt.Sprintf("%d %s", head.Status, http.StatusText(head.Status)),
		StatusCode:    head.Status,
		Proto:         "HTTP/1.1",
		ProtoMajor:    1,
		ProtoMinor:    1,
		Header:        header,
		ContentLength: length,
		Body:          body,
		Request:       request,
	}, nil
}

// noteError keeps the start of an error's body, which the caller can still read.
func noteError(response *http.Response, body *responseBody) {
	for body.unread.Len() <= maxErrorBodyBytes && body.err == nil {
		body.fill()
	}
	text := body.unread.String()
	if len(text) > maxErrorBodyBytes {
		text = text[:maxErrorBodyBytes] + "…"
	}
	// The query is left out, as it may hold a key.
	url := response.Request.URL
	errorAnswer.status = fmt.Sprintf("%s %s://%s%s answered %d", response.Request.Method, url.Scheme, url.Host, url.EscapedPath(), response.StatusCode)
	errorAnswer.body = strings.TrimSpace(text)
}

type responseBody struct {
	ctx    context.Context
	answer hostAnswer
	unread bytes.Buffer
	// err ends the body, once unread is empty.
	err error
}

func (body *responseBody) fill() {
	var part []byte
	part, body.err = body.answer.next(body.ctx)
	body.unread.Write(part)
	if body.err != nil {
		body.answer.close()
	}
}

func (body *responseBody) Read(into []byte) (int, error) {
	for body.unread.Len() == 0 {
		if body.err != nil {
			return 0, body.err
		}
		body.fill()
	}
	return body.unread.Read(into)
}

func (body *responseBody) Close() error {
	body.answer.close()
	return nil
}
