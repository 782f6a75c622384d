resource "aws_route53_zone" "main" {
  name = "example.com"
}

resource "aws_acm_certificate" "site" {
  domain_name               = "example.com"
  subject_alternative_names = ["*.example.com"]
  validation_method         = "DNS"
}

# The domain's record validates its wildcard too.
resource "aws_route53_record" "certificate" {
  for_each = { for option in aws_acm_certificate.site.domain_validation_options : option.domain_name => option if !startswith(option.domain_name, "*.") }
  zone_id  = aws_route53_zone.main.zone_id
  name     = each.value.resource_record_name
  type     = each.value.resource_record_type
  records  = [each.value.resource_record_value]
  ttl      = 300
}

import {
  for_each = { for option in aws_acm_certificate.site.domain_validation_options : option.domain_name => option if !startswith(option.domain_name, "*.") }
  to       = aws_route53_record.certificate[each.key]
  id       = "${aws_route53_zone.main.zone_id}_${trimsuffix(each.value.resource_record_name, ".")}_${each.value.resource_record_type}"
}

# Destroying the wildcard's instance would delete the shared record, and a removed block
# cannot name one instance: hence the new name.
removed {
  from = aws_route53_record.validation

  lifecycle {
    destroy = false
  }
}
