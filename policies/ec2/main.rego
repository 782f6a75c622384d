# An instance is tagged staging or production, has a type allowed there, and has a gp2 root volume of 20 to 100 GiB.
package main

allowed_types := {
	"staging": {"t3.micro", "t3.small", "t3.medium"},
	"production": {"t3.large", "m5.large", "m5.xlarge"},
}

default allow := false

allow if count(deny) == 0

instances[resource.address] := resource.change.after if {
	some resource in input.resource_changes
	resource.mode == "managed"
	resource.type == "aws_instance"
	resource.change.after != null
}

# tags_all includes the provider's default tags.
environment(instance) := instance.tags.Env if {
	true
} else := instance.tags_all.Env if {
	true
} else := ""

deny contains sprintf("%s: the Env tag must be staging or production", [address]) if {
	some address, instance in instances
	not allowed_types[environment(instance)]
}

deny contains sprintf("%s: %s is not an allowed type in %s", [address, type, env]) if {
	some address, instance in instances
	env := environment(instance)
	types := allowed_types[env]
	type := object.get(instance, "instance_type", "an unknown type")
	not type in types
}

deny contains sprintf("%s: the root volume must be gp2 of 20 to 100 GiB", [address]) if {
	some address, instance in instances
	not has_allowed_root(instance)
}

has_allowed_root(instance) if {
	some volume in instance.root_block_device
	volume.volume_type == "gp2"
	volume.volume_size >= 20
	volume.volume_size <= 100
}
