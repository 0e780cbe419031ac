"""moto on a free loopback port, with one FIFO queue and its signature check switched on.

Prints its URL, the queue's and an access key. Then, for each line of input, takes the queue's
messages and prints their bodies.
"""

import json
import sys

import boto3  # type: ignore[import-untyped]
from moto import settings
from moto.server import ThreadedMotoServer

ALLOW_SQS = {
    "Version": "2012-10-17",
    "Statement": [{"Effect": "Allow", "Action": "sqs:*", "Resource": "*"}],
}


def main() -> None:
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    url = f"http://127.0.0.1:{server.get_host_and_port()[1]}"

    iam = boto3.Session("setup", "setup", region_name="us-east-1").client("iam", endpoint_url=url)
    iam.create_user(UserName="shop")
    iam.put_user_policy(UserName="shop", PolicyName="sqs", PolicyDocument=json.dumps(ALLOW_SQS))
    key = iam.create_access_key(UserName="shop")["AccessKey"]
    key_id, secret = key["AccessKeyId"], key["SecretAccessKey"]
    sqs = boto3.Session(key_id, secret, region_name="us-east-1").client("sqs", endpoint_url=url)
    queue = sqs.create_queue(QueueName="orders.fifo", Attributes={"FifoQueue": "true"})["QueueUrl"]
    settings.INITIAL_NO_AUTH_ACTION_COUNT = 0

    print(json.dumps({"url": url, "queue": queue, "id": key_id, "secret": secret}), flush=True)
    for _ in sys.stdin:
        messages = sqs.receive_message(QueueUrl=queue, MaxNumberOfMessages=10).get("Messages", [])
        print(json.dumps([message["Body"] for message in messages]), flush=True)
    server.stop()


if __name__ == "__main__":
    main()
