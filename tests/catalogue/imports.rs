//! Advice to import names only types that have an importer. No schema says which do.

use crate::data::{entries, texts};

/// Each has an importer in the provider's source, or an import section in its documentation.
const IMPORTABLE: &[&str] = &[
    "aws_iam_role_policy",
    "aws_network_acl_rule",
    "aws_rds_cluster_role_association",
    "aws_route",
    "aws_route53_record",
    "aws_security_group_rule",
    "aws_volume_attachment",
    "aws_vpc_security_group_egress_rule",
    "aws_vpc_security_group_ingress_rule",
    "azuread_administrative_unit_member",
    "azuread_group_member",
    "azurerm_iothub_endpoint_*",
    "azurerm_iothub_enrichment",
    "azurerm_iothub_route",
    "azurerm_key_vault_access_policy",
    "azurerm_network_security_rule",
    "azurerm_route",
    "azurerm_subnet",
    "azurerm_virtual_machine_data_disk_attachment",
    "google_compute_instance_group_membership",
    "google_container_node_pool",
];

#[test]
fn only_types_with_an_importer_are_to_be_imported() {
    let entries = entries();
    let says_import =
        |text: &serde_json::Value| text.as_str().is_some_and(|text| text.to_lowercase().contains("import"));
    let advising =
        entries.iter().filter(|entry| ["fix", "count_fix", "warning"].iter().any(|key| says_import(&entry.keys[key])));
    let mut types: Vec<_> =
        advising.flat_map(|entry| texts(&entry.keys.get("member").unwrap_or(&entry.keys)["types"])).collect();
    types.sort();
    types.dedup();
    assert_eq!(types, IMPORTABLE, "look for the importer in the provider's source before adding a type");
}
