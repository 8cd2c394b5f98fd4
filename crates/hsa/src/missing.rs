//! The calls that we lack. They are exported all the same, since one unresolved name stops a
//! program from starting: these are the rest of ROCr 6.3's, and those that HIP 7 imports.

use std::sync::Once;

use wire::Status;

use crate::abi::complain;

macro_rules! missing {
    ($stem:literal: $($rest:ident)*) => {$(
        const _: () = {
            const NAME: &str = concat!($stem, "_", stringify!($rest));
            #[unsafe(export_name = concat!($stem, "_", stringify!($rest)))]
            extern "C" fn exported() -> Status {
                static NAMED: Once = Once::new();
                refuse(NAME, &NAMED)
            }
        };
    )*};
}

#[inline(never)]
fn refuse(name: &str, named: &Once) -> Status {
    named.call_once(|| complain(&format!("the simulated GPU does not support {name}")));
    Status::ERROR
}

missing! { "hsa":
    agent_get_exception_policies agent_iterate_caches agent_iterate_regions
    agent_major_extension_supported cache_get_info code_object_get_info code_object_get_symbol
    code_object_get_symbol_from_name code_object_iterate_symbols code_object_serialize
    code_symbol_get_info executable_iterate_program_symbols executable_load_program_code_object
    extension_get_name isa_compatible isa_from_name isa_get_exception_policies isa_get_info
    isa_get_round_method isa_iterate_wavefronts memory_allocate memory_assign_agent queue_inactivate
    region_get_info signal_group_create signal_group_destroy signal_group_wait_any_relaxed
    signal_group_wait_any_scacquire soft_queue_create system_get_extension_table
    system_major_extension_supported wavefront_get_info
}

missing! { "hsa_amd":
    ais_file_read ais_file_write async_function coherency_get_type deregister_deallocation_callback
    enable_logging image_create image_create_v2 image_get_info_max_dim interop_map_buffer
    interop_map_buffer_with_size interop_unmap_buffer ipc_memory_attach ipc_memory_create
    ipc_memory_detach ipc_signal_attach ipc_signal_create memory_async_batch_copy memory_migrate
    memory_pool_can_migrate pointer_info_set_userdata portable_close_dmabuf portable_export_dmabuf
    portable_export_dmabuf_v2 profiling_convert_tick_to_system_domain queue_create queue_cu_get_mask
    queue_get_info queue_intercept_create queue_intercept_register register_deallocation_callback
    spm_acquire spm_release spm_set_dest_buffer svm_attributes_get svm_attributes_set
    svm_discard_batch_async svm_prefetch_async
}

missing! { "hsa_amd_vmem":
    address_free address_reserve address_reserve_align export_fabric_handle export_shareable_handle
    get_access get_alloc_properties_from_handle get_vmem_info handle_create handle_release
    import_fabric_handle import_shareable_handle map retain_alloc_handle set_access unmap
}

missing! { "hsa_ext":
    image_clear image_copy image_create image_create_v2 image_create_with_layout image_data_get_info
    image_data_get_info_v2 image_data_get_info_with_layout image_destroy image_destroy_v2
    image_export image_get_capability image_get_capability_with_layout image_import
    image_mipmap_array_get_level sampler_create sampler_create_v2 sampler_destroy
}
