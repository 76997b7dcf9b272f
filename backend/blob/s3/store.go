// Package s3 is a blob.Store in Amazon S3, or in a store that is compatible with it.
package s3

import (
	"bytes"
	"context"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"

	"github.com/spanieldb/spaniel/backend/blob"
)

// Store implements blob.Store.
type Store struct {
	*client
	prefix string // empty, or with a slash at the end
}

// Name implements blob.Store.
func (s Store) Name(key string) string { return "s3://" + s.bucket + "/" + s.prefix + key }

// Sub implements blob.Store.
func (s Store) Sub(folder string) blob.Store { return Store{s.client, s.prefix + folder + "/"} }

func (s Store) object(key string) *string { return aws.String(s.prefix + key) }

// describe names the object, and marks the errors that callers tell apart.
func (s Store) describe(key string, err error) error {
	if err == nil {
		return nil
	}
	var code string
	if failure, ok := errors.AsType[smithy.APIError](err); ok {
		code = failure.ErrorCode()
	}
	if response, ok := errors.AsType[*awshttp.ResponseError](err); ok {
		switch status := response.HTTPStatusCode(); {
		case code == "NoSuchKey":
			err = fs.ErrNotExist
		case status == http.StatusPreconditionFailed:
			err = blob.ErrConflict
		case status == http.StatusRequestedRangeNotSatisfiable:
			err = io.EOF
		}
	}
	return &blob.Error{Name: s.Name(key), Err: err}
}

// get passes read the object or a range of it. The SDK's retries end once a reply begins, so it tries again if one breaks off.
func (s Store) get(ctx context.Context, key string, byteRange *string, read func(*s3.GetObjectOutput) error) error {
	for try := 1; ; try++ {
		reply, err := s.api.GetObject(ctx, &s3.GetObjectInput{Bucket: &s.bucket, Key: s.object(key), Range: byteRange})
		if err != nil {
			return s.describe(key, err)
		}
		err = read(reply)
		_ = reply.Body.Close() // all that is needed has been read
		if err == nil || try == maxAttempts || ctx.Err() != nil {
			return s.describe(key, err)
		}
	}
}

// Get implements blob.Store.
func (s Store) Get(ctx context.Context, key string) (b []byte, tag blob.Tag, err error) {
	err = s.get(ctx, key, nil, func(reply *s3.GetObjectOutput) (err error) {
		tag = blob.Tag(aws.ToString(reply.ETag))
		b, err = io.ReadAll(reply.Body)
		return err
	})
	return b, tag, err
}

// ReadAt implements blob.Store.
func (s Store) ReadAt(ctx context.Context, key string, b []byte, offset int64) (err error) {
	if err := s.outage.check(); err != nil {
		return s.describe(key, err)
	}
	defer func() { s.outage.note(ctx, err) }()
	span := fmt.Sprintf("%d-%d", offset, offset+int64(len(b))-1)
	return s.get(ctx, key, aws.String("bytes="+span), func(reply *s3.GetObjectOutput) error {
		if got := aws.ToString(reply.ContentRange); !strings.HasPrefix(got, "bytes "+span+"/") {
			return fmt.Errorf("%w: the reply to a request for bytes %s has %q", io.EOF, span, got)
		}
		if _, err := io.ReadFull(reply.Body, b); err != nil {
			return errors.New("the reply broke off: " + err.Error()) // which does not mean that the object ends there
		}
		return nil
	})
}

// put has the store check the body against its MD5, which every compatible store knows how to do.
func (s Store) put(ctx context.Context, key string, body *io.SectionReader, request s3.PutObjectInput) (blob.Tag, error) {
	sum := md5.New()
	if _, err := io.Copy(sum, io.NewSectionReader(body, 0, body.Size())); err != nil {
		return "", s.describe(key, err)
	}
	request.Bucket, request.Key, request.Body, request.ContentLength = &s.bucket, s.object(key), body, aws.Int64(body.Size())
	request.ContentMD5 = aws.String(base64.StdEncoding.EncodeToString(sum.Sum(nil)))
	reply, err := s.api.PutObject(ctx, &request)
	if err != nil {
		return "", s.describe(key, err)
	}
	return blob.Tag(aws.ToString(reply.ETag)), nil
}

// Put implements blob.Store.
func (s Store) Put(ctx context.Context, key string, body *io.SectionReader) error {
	_, err := s.put(ctx, key, body, s3.PutObjectInput{})
	return err
}

// Replace implements blob.Store.
func (s Store) Replace(ctx context.Context, key string, body []byte, old blob.Tag) (blob.Tag, error) {
	request := s3.PutObjectInput{IfNoneMatch: aws.String("*")}
	if old != "" {
		request = s3.PutObjectInput{IfMatch: aws.String(string(old))}
	}
	tag, err := s.put(ctx, key, blob.Bytes(body), request)
	if errors.Is(err, blob.ErrConflict) { // if a reply was lost, the retry has met its own first try
		if stored, tag, getErr := s.Get(ctx, key); getErr != nil {
			return "", getErr
		} else if bytes.Equal(stored, body) {
			return tag, nil
		}
	}
	return tag, err
}

// List implements blob.Store.
func (s Store) List(ctx context.Context) (objects []blob.Object, err error) {
	pages := s3.NewListObjectsV2Paginator(s.api, &s3.ListObjectsV2Input{Bucket: &s.bucket, Prefix: &s.prefix, Delimiter: aws.String("/")})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, s.describe("", err)
		}
		for _, o := range page.Contents {
			objects = append(objects, blob.Object{Key: strings.TrimPrefix(aws.ToString(o.Key), s.prefix), Modified: aws.ToTime(o.LastModified)})
		}
	}
	return objects, nil
}

// Delete implements blob.Store.
func (s Store) Delete(ctx context.Context, key string) error {
	_, err := s.api.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &s.bucket, Key: s.object(key)})
	if err = s.describe(key, err); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
