# No flip-flop on a security group in a production workspace. Elsewhere it is a warning.
package main

deny contains message if {
	production
	some message in flip_flops
}

warn contains message if {
	not production
	some message in flip_flops
}

# "prod" or "production" as a word of the name: prod/network, app@prod, eu-production.
production if regex.match(`(^|[/@_.-])prod(uction)?($|[/@_.-])`, data.tfflap.workspace)

flip_flops contains finding.title if {
	some finding in data.tfflap.findings
	finding.verdict == "flip-flop"
	finding.status == "active"
	some root in finding.roots
	regex.match(`(^|\.)aws_(default_)?security_group\.`, root.address)
}
