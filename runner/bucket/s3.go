package bucket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/credentials/endpointcreds"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
	"gocloud.dev/blob"
	"gocloud.dev/blob/s3blob"
)

func openS3(ctx context.Context, name string, s settings) (store, error) {
	options := []func(*config.LoadOptions) error{
		config.WithRegion(s.Get("region")), config.WithSharedConfigProfile(s.Get("profile")), config.WithLogger(logging.Nop{}),
		config.WithHTTPClient(awshttp.NewBuildableClient().WithTransportOptions(tune)),
		config.WithDefaultsMode(aws.DefaultsModeLegacy), // the mode auto asks the metadata address for the machine's region
	}
	if !s.instanceRole() {
		options = append(options, config.WithEC2IMDSClientEnableState(imds.ClientDisabled))
	}
	if s.anonymous() {
		options = append(options, config.WithCredentialsProvider(aws.AnonymousCredentials{}))
	}
	loaded, err := config.LoadDefaultConfig(ctx, options...)
	if err != nil {
		return nil, err
	}
	ofMachine := aws.IsCredentialsProvider(loaded.Credentials, &ec2rolecreds.Provider{}) || aws.IsCredentialsProvider(loaded.Credentials, &endpointcreds.Provider{})
	if ofMachine && !s.instanceRole() {
		return nil, noCredentials("AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE")
	}
	checksums := loaded.RequestChecksumCalculation
	client := s3.NewFromConfig(loaded, func(o *s3.Options) {
		o.Region = cmp.Or(o.Region, "us-east-1")
		if s.Has("endpoint") {
			o.BaseEndpoint = aws.String(s.Get("endpoint"))
		}
		// Other makers' stores seldom have a host name for each bucket, or Amazon's newer checksums.
		if o.BaseEndpoint != nil {
			checksums = aws.RequestChecksumCalculationWhenRequired
			o.UsePathStyle, o.RequestChecksumCalculation = true, checksums
		}
		if s.Has("use_path_style") {
			o.UsePathStyle = s.Get("use_path_style") != "false"
		}
	})
	bucket, err := s3blob.OpenBucket(ctx, client, name, &s3blob.Options{RequestChecksumCalculation: checksums})
	return portable{bucket, s3ListedTag, s3ReadTag, s3Refusal}, err
}

func s3ListedTag(listed *blob.ListObject) *string {
	var object s3types.Object
	listed.As(&object)
	return object.ETag
}

func s3ReadTag(content *blob.Reader) *string {
	var reply s3.GetObjectOutput
	content.As(&reply)
	return reply.ETag
}

func s3Refusal(err error) error {
	reported, isReported := errors.AsType[smithy.APIError](err)
	reply, hasReply := errors.AsType[*awshttp.ResponseError](err)
	if !isReported || !hasReply {
		return nil
	}
	region := reply.Response.Header.Get("X-Amz-Bucket-Region")
	if status := reply.HTTPStatusCode(); region != "" && (status == http.StatusMovedPermanently || status == http.StatusBadRequest) {
		return fmt.Errorf("the store answered %s; the bucket is in %s, so end the address with ?region=%[2]s", reported.ErrorCode(), region)
	}
	return refused(reply.HTTPStatusCode(), reported.ErrorCode())
}

// refused gives a reply's status and code, but not its text, in which some stores repeat the request's credentials.
func refused(status int, code string) error {
	answer := fmt.Sprintf("the store answered %d %s", status, cmp.Or(code, http.StatusText(status)))
	if status == http.StatusUnauthorized || status == http.StatusForbidden {
		answer += "; check the credentials and their rights"
	}
	return errors.New(answer)
}
