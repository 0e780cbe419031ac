"""Runs as many EC2 instances as the amount, and returns the first."""

import os

import boto3  # type: ignore[import-untyped]
from botocore.config import Config  # type: ignore[import-untyped]
from botocore.exceptions import ClientError  # type: ignore[import-untyped]

from clients import RETRIES, TIMEOUT_SECONDS, Call, Result, created, refused


def ignore_real_aws_settings() -> None:
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    os.environ.update(
        AWS_CONFIG_FILE=os.devnull,
        AWS_SHARED_CREDENTIALS_FILE=os.devnull,
        AWS_EC2_METADATA_DISABLED="true",
    )


def create(call: Call) -> Result:
    ignore_real_aws_settings()
    client = boto3.client(
        "ec2",
        endpoint_url=call.base_url,
        region_name="us-east-1",
        aws_access_key_id="onceward",
        aws_secret_access_key="onceward",
        config=Config(
            retries={"mode": "standard", "total_max_attempts": RETRIES + 1},
            connect_timeout=TIMEOUT_SECONDS,
            read_timeout=TIMEOUT_SECONDS,
        ),
    )
    token = {} if call.key is None else {"ClientToken": call.key}
    try:
        reservation = client.run_instances(
            ImageId="ami-12345678", MinCount=1, MaxCount=call.amount, **token
        )
    except ClientError as error:
        status = error.response["ResponseMetadata"]["HTTPStatusCode"]
        return refused(error, status, error.response.get("Error", {}).get("Code"))
    return created(reservation["Instances"][0]["InstanceId"])
