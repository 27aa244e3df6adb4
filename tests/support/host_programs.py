"""What runs on the hosts of `hosts.py`: Ray's command line, and the driver.

python host_programs.py ADDRESS ray start ...
python host_programs.py ADDRESS driver
"""

import sys

import ray

if __name__ == "__main__":
    _, own_address, program, *rest = sys.argv
    # Ray would look for its address by connecting a socket to a public one.
    ray._private.services.get_node_ip_address = lambda *_: own_address
    if program == "ray":
        from ray.scripts import scripts

        scripts.get_ray_client_dependency_error = lambda: "no option turns that server off"
        scripts.cli(rest)
    else:
        from host_driver import obey

        obey()
