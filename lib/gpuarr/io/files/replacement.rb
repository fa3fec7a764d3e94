# frozen_string_literal: true

module Gpuarr
  module Files
    # Writes a file beside a path, and renames it into place once it is whole.
    # @api private
    module Replacement
      class << self
        # Yields the file, and whether it is +:new+ or a +:replacement+.
        # A link is followed, and an old file's permissions are kept.
        def of(path)
          target = File.realdirpath(path)
          old = File.stat(target) if File.exist?(target)
          raise Errno::EACCES, path unless File.writable?(File.dirname(target)) && (old.nil? || old.writable?)

          beside(target) do |file|
            yield file, old ? :replacement : :new
            old ? take_over(file, old) : file.chmod(0o666 & ~File.umask)
            file.close
            File.rename(file.path, target)
          end
        end

        private

        # Requiring Tempfile would take as long as loading 100 MB.
        def beside(target, &)
          path = File.join(File.dirname(target), "gpuarr-#{::Random.urandom(12).unpack1("H*")}.part")
          File.open(path, File::WRONLY | File::CREAT | File::EXCL, 0o600, &)
        ensure
          File.unlink(path) if path && File.exist?(path)
        end

        def take_over(file, old)
          begin
            file.chown(Process.euid.zero? ? old.uid : nil, old.gid)
          rescue Errno::EPERM, Errno::EINVAL
            # The user is not in the old file's group, so the new file has the user's own.
          end
          file.chmod(old.mode & 0o777)
          # Otherwise a power cut could leave neither file.
          file.fsync
        end
      end
    end
  end
end
