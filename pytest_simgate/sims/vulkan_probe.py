"""Prints the device that SAPIEN renders with, and its driver. It runs in a process of its own."""

import ctypes
import os
import struct

# From the Vulkan specification: structure types, and offsets in bytes on a 64-bit machine.
_APPLICATION_INFO, _INSTANCE_INFO, _PROPERTIES_2, _DRIVER_PROPERTIES = 0, 1, 1000059001, 1000196000
_VERSION_1_2 = 1 << 22 | 2 << 12
_DEVICE_NAME_AT, _DRIVER_NAME_AT, _DRIVER_INFO_AT = 36, 20, 276
_MAX_DEVICES = 64


def driver_of(device_name: str) -> str:
    """Such as "Mesa 26.2.3" or "NVIDIA 580.65.06". SAPIEN itself does not tell."""
    vulkan = ctypes.CDLL(os.environ.get("SAPIEN_VULKAN_LIBRARY_PATH") or "libvulkan.so.1")
    application = _structure("iPPIPII", _APPLICATION_INFO, 0, 0, 0, 0, 0, _VERSION_1_2)
    wanted = _structure("iPIP", _INSTANCE_INFO, 0, 0, ctypes.addressof(application))
    instance, count = ctypes.c_void_p(), ctypes.c_uint32(_MAX_DEVICES)
    devices = (ctypes.c_void_p * _MAX_DEVICES)()
    if not vulkan.vkCreateInstance(wanted, None, ctypes.byref(instance)):
        vulkan.vkEnumeratePhysicalDevices(instance, ctypes.byref(count), devices)
    for device in filter(None, devices):
        driver = _structure("i", _DRIVER_PROPERTIES)
        properties = _structure("iP", _PROPERTIES_2, ctypes.addressof(driver))
        vulkan.vkGetPhysicalDeviceProperties2(ctypes.c_void_p(device), properties)
        if _text(properties, _DEVICE_NAME_AT) == device_name:
            version = _text(driver, _DRIVER_INFO_AT).partition(" (")[0]
            return version if "Mesa" in version else f"{_text(driver, _DRIVER_NAME_AT)} {version}"
    raise OSError(f"Vulkan does not list {device_name}")


def _structure(layout: str, *fields: int) -> "ctypes.Array[ctypes.c_char]":
    return ctypes.create_string_buffer(struct.pack(layout, *fields), 2048)


def _text(structure: "ctypes.Array[ctypes.c_char]", offset: int) -> str:
    return ctypes.string_at(ctypes.addressof(structure) + offset).decode()


if __name__ == "__main__":
    import sapien

    name = sapien.render.RenderSystem().device.name
    try:
        print(f"{name}, {driver_of(name)}")
    except OSError:  # it renders all the same
        print(f"{name}, driver unknown")
