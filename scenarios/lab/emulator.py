"""moto on loopback, corrected where a scenario depends on behaviour that it lacks."""

import sys
from typing import Any

from moto.acm.models import CertBundle
from moto.server import main

from lab.servers import LOOPBACK

describe = CertBundle.describe


def describe_with_shared_wildcard_record(certificate: Any) -> Any:
    """ACM validates `*.example.com` and `example.com` with one and the same DNS record."""
    result = describe(certificate)
    for option in result["Certificate"].get("DomainValidationOptions", []):
        if record := option.get("ResourceRecord"):
            record["Name"] = record["Name"].replace("*.", "")
    return result


if __name__ == "__main__":
    CertBundle.describe = describe_with_shared_wildcard_record
    main(["-H", LOOPBACK, "-p", sys.argv[1]])
