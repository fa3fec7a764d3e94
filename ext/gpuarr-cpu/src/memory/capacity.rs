//! How much memory this process may use before the kernel kills it.

use std::fs;
use std::path::Path;

pub fn of_host() -> usize {
    // SAFETY: `sysconf` only reads settings.
    let (pages, page_size) = unsafe { (libc::sysconf(libc::_SC_PHYS_PAGES), libc::sysconf(libc::_SC_PAGESIZE)) };
    let physical = usize::try_from(pages * page_size).unwrap_or(isize::MAX as usize);
    let membership = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    cgroup_limit(&membership, |file| fs::read_to_string(file).ok()).map_or(physical, |limit| limit.min(physical))
}

/// The lowest limit on the process's control group and its ancestors, in either version of the hierarchy.
fn cgroup_limit(membership: &str, read: impl Fn(&Path) -> Option<String>) -> Option<usize> {
    let limit_of = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(":/")?;
        let (root, file) = match controllers {
            "" => ("/sys/fs/cgroup", "memory.max"),
            _ if controllers.split(',').any(|name| name == "memory") => {
                ("/sys/fs/cgroup/memory", "memory.limit_in_bytes")
            }
            _ => return None,
        };
        let files = Path::new(group).ancestors().map(|group| Path::new(root).join(group).join(file));
        files.filter_map(|file| read(&file)?.trim().parse().ok()).min()
    };
    membership.lines().filter_map(limit_of).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lowest_limit_among_the_ancestors_counts() {
        let read = |file: &Path| match file.to_str()? {
            "/sys/fs/cgroup/app/web/memory.max" => Some("max\n".into()),
            "/sys/fs/cgroup/app/memory.max" => Some("2000\n".into()),
            "/sys/fs/cgroup/memory/memory.limit_in_bytes" => Some("3000\n".into()),
            _ => None,
        };
        assert_eq!(cgroup_limit("0::/app/web\n", read), Some(2000));
        assert_eq!(cgroup_limit("5:cpu:/app\n4:memory:/docker/1f\n0::/\n", read), Some(3000));
        assert_eq!(cgroup_limit("0::/other\n", read), None);
    }
}
