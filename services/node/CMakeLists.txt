loka_program(loka-node USES cluster service store host components)
loka_hosts_components(loka-node)
add_dependencies(loka-node loka_python)
