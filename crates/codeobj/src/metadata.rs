//! The MessagePack note that describes a code object's kernels.

use serde::Deserialize;

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Metadata {
    #[serde(rename = "amdhsa.target")]
    pub target: Option<String>,
    #[serde(rename = "amdhsa.kernels")]
    pub kernels: Vec<KernelMetadata>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct KernelMetadata {
    /// The descriptor's symbol: `NAME.kd`.
    #[serde(rename = ".symbol")]
    pub symbol: String,
    #[serde(rename = ".args")]
    pub arguments: Vec<Argument>,
    #[serde(rename = ".kernarg_segment_size")]
    pub kernarg_bytes: u32,
    #[serde(rename = ".max_flat_workgroup_size")]
    pub max_group_items: Option<u32>,
    #[serde(rename = ".reqd_workgroup_size")]
    pub required_group: Option<[u32; 3]>,
    #[serde(rename = ".sgpr_count")]
    pub scalar_registers: u32,
    #[serde(rename = ".vgpr_count")]
    pub vector_registers: u32,
    #[serde(rename = ".agpr_count")]
    pub accumulator_registers: u32,
    #[serde(rename = ".sgpr_spill_count")]
    pub scalar_spills: u32,
    #[serde(rename = ".vgpr_spill_count")]
    pub vector_spills: u32,
    #[serde(rename = ".uses_dynamic_stack")]
    pub uses_dynamic_stack: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct Argument {
    #[serde(rename = ".name")]
    pub name: Option<String>,
    #[serde(rename = ".type_name")]
    pub type_name: Option<String>,
    /// Where it lies in the kernarg segment.
    #[serde(rename = ".offset")]
    pub offset: u32,
    #[serde(rename = ".size")]
    pub size: u32,
    /// Such as `by_value`, `global_buffer` or `hidden_block_count_x`.
    #[serde(rename = ".value_kind")]
    pub kind: String,
}

impl Argument {
    /// Whether the runtime supplies it, rather than the caller.
    pub fn is_hidden(&self) -> bool {
        self.kind.starts_with("hidden_")
    }
}
