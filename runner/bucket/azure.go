package bucket

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	azureobject "github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"gocloud.dev/blob"
	"gocloud.dev/blob/azureblob"
)

func openAzure(ctx context.Context, name string, s settings) (store, error) {
	client, err := azureClient(name, s)
	if err != nil {
		return nil, err
	}
	bucket, err := azureblob.OpenBucket(ctx, client, nil)
	return portable{bucket, azureListedTag, azureReadTag, azureRefusal}, err
}

func azureClient(name string, s settings) (*container.Client, error) {
	options := &container.ClientOptions{ClientOptions: azcore.ClientOptions{Transport: newClient(), Telemetry: policy.TelemetryOptions{Disabled: true}}}
	if connection := os.Getenv("AZURE_STORAGE_CONNECTION_STRING"); connection != "" && len(s.Values) == 0 {
		return container.NewClientFromConnectionString(connection, name, options)
	}
	account := cmp.Or(s.Get("storage_account"), os.Getenv("AZURE_STORAGE_ACCOUNT"))
	if account == "" {
		return nil, errors.New("no storage account is given; set AZURE_STORAGE_CONNECTION_STRING or AZURE_STORAGE_ACCOUNT, or end the address with ?storage_account=NAME")
	}
	address := strings.TrimSuffix(cmp.Or(s.Get("endpoint"), "https://"+account+".blob.core.windows.net"), "/") + "/" + name
	var identity azcore.TokenCredential
	var err error
	switch key, token := os.Getenv("AZURE_STORAGE_KEY"), os.Getenv("AZURE_STORAGE_SAS_TOKEN"); {
	case s.anonymous():
		return container.NewClientWithNoCredential(address, options)
	case s.instanceRole():
		var managed azidentity.ManagedIdentityCredentialOptions
		if id := os.Getenv("AZURE_CLIENT_ID"); id != "" {
			managed.ID = azidentity.ClientID(id)
		}
		identity, err = azidentity.NewManagedIdentityCredential(&managed)
	case key != "":
		shared, err := container.NewSharedKeyCredential(account, key)
		if err != nil {
			return nil, errors.New("AZURE_STORAGE_KEY is not an account's key")
		}
		return container.NewClientWithSharedKeyCredential(address, shared, options)
	case token != "":
		return container.NewClientWithNoCredential(address+"?"+strings.TrimPrefix(token, "?"), options)
	case os.Getenv("AZURE_FEDERATED_TOKEN_FILE") != "":
		identity, err = azidentity.NewWorkloadIdentityCredential(nil)
	case os.Getenv("AZURE_TENANT_ID") != "":
		identity, err = azidentity.NewEnvironmentCredential(nil)
	default:
		err = noCredentials("AZURE_STORAGE_KEY, AZURE_STORAGE_SAS_TOKEN or AZURE_STORAGE_CONNECTION_STRING")
	}
	if err != nil {
		return nil, err
	}
	return container.NewClient(address, identity, options)
}

func azureListedTag(listed *blob.ListObject) *string {
	var item container.BlobItem
	if !listed.As(&item) || item.Properties == nil {
		return nil
	}
	return (*string)(item.Properties.ETag)
}

func azureReadTag(content *blob.Reader) *string {
	var reply azureobject.DownloadStreamResponse
	content.As(&reply)
	return (*string)(reply.ETag)
}

func azureRefusal(err error) error {
	if reply, ok := errors.AsType[*azcore.ResponseError](err); ok {
		return refused(reply.StatusCode, reply.ErrorCode)
	}
	return nil
}
