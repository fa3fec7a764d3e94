# frozen_string_literal: true

RSpec.describe Gpuarr, "in faulty surroundings" do
  include Scripts

  let(:work) { "begin; p Gpuarr.device, (DFloat.new(3).seq * 2).sum; rescue DeviceError => e; puts e.message; end" }

  shared_examples "no GPU" do
    it "uses the CPU quietly under auto, and says what to check under cuda" do
      expect(output_of(work, env.merge("GPUARR_DEVICE" => "auto"))).to eq ":cpu\n6.0\n"
      expect(output_of(work, env.merge("GPUARR_DEVICE" => "cuda")))
        .to match(/\Ano CUDA GPU.*driver and CUDA_VISIBLE_DEVICES.*\n\z/)
    end
  end

  shared_examples "an unusable GPU" do |fix|
    it "warns once and uses the CPU under auto, and raises under cuda" do
      expect(output_of("2.times { #{work} }", env))
        .to match(/\Agpuarr: computing on the CPU.*#{fix}.*\n(:cpu\n6.0\n){2}\z/)
      expect(output_of(work, env.merge("GPUARR_DEVICE" => "cuda"))).to match(/\A.*#{fix}.*\n\z/)
    end
  end

  context "with no driver, or with CUDA_VISIBLE_DEVICES empty where there is one" do
    let(:env) { { "CUDA_VISIBLE_DEVICES" => "" } }

    include_examples "no GPU"
  end

  context "with a driver that finds no device" do
    let(:env) { fake_cuda(FAKE_INIT: "100") }

    include_examples "no GPU"
  end

  context "with a driver that does not match its kernel module" do
    let(:env) { fake_cuda(FAKE_INIT: "803") }

    include_examples "an unusable GPU", "reboot"
  end

  context "with an old driver" do
    let(:env) { fake_cuda(FAKE_DRIVER: "11080") }

    include_examples "an unusable GPU", "update the driver to 525"
  end

  context "with no NVRTC" do
    let(:env) { fake_cuda(%w[libcuda.so]) }

    before { skip "NVRTC is installed" if installed?("libnvrtc.so") }

    include_examples "an unusable GPU", "NVRTC.*was not found.*set CUDA_PATH"
  end

  context "with an NVRTC that is newer than the driver" do
    let(:env) { fake_cuda(FAKE_DRIVER: "12040") }

    before { skip "an older NVRTC is installed" if installed?("libnvrtc.so.12") }

    include_examples "an unusable GPU", "newer than the NVIDIA driver: update the driver"
  end

  context "with an NVRTC that opens its builtins by their bare name" do
    let(:toolkit) { Dir.mktmpdir(nil, Scripts.scratch).tap { FileUtils.mkdir("#{_1}/lib") } }
    let(:env) { fake_cuda(%w[libcuda.so], CUDA_PATH: toolkit, FAKE_NEEDS_BUILTINS: "1") }

    before do
      skip "NVRTC is installed" if installed?("libnvrtc.so")
      FileUtils.cp(Scripts.fake_library, "#{toolkit}/lib/libnvrtc.so.13")
    end

    include_examples "an unusable GPU", "NVRTC cannot be used .no builtins.: install it"

    it "finds them beside it, and notices when they are gone" do
      builtins = empty_library("#{toolkit}/lib/libnvrtc-builtins.so.13.0")
      expect(output_of("p Gpuarr.device", env)).to eq ":cuda\n"
      File.delete(builtins)
      expect(output_of("p Gpuarr.device", env)).to match(/no builtins.*\n:cpu\n\z/)
    end
  end

  context "with no cuBLAS" do
    let(:product) do
      "a = DFloat.cast([[1] * 200] * 200).to_device(:cuda); 2.times { p((a.dot(a)[0, 0] rescue $!.message)) }"
    end

    before { skip "cuBLAS is installed" if installed?("libcublas.so") }

    it "warns once and multiplies on the CPU under auto, and raises under cuda" do
      expect(output_of(product, fake_cuda)).to match(/\Agpuarr: multiplying on the CPU.*cuBLAS.*\n(200.0\n){2}\z/)
      expect(output_of(product, fake_cuda(GPUARR_DEVICE: "cuda"))).to match(/\A(".*cuBLAS.*install it.*\n){2}\z/)
    end
  end

  it "leaves another library's context current, and does its own work in its own" do
    env = fake_cuda(%w[libcuda.so libnvrtc.so.13 libcusolver.so.12], GPUARR_DEVICE: "cuda", FAKE_CONTEXT: "7")
    ["Gpuarr.device", "(DFloat.new(9999).seq * 2).to_a", "DFloat.new(9999).seq.evaluate; Gpuarr.synchronize",
     "Gpuarr.const_get(:Native).linalg(:lu, DFloat, DFloat.ones(9, 9))"].each do |script|
      expect(output_of(script, env)).to eq "context 7\n"
    end
  end

  it "asks each module for kernels that it has" do
    script = <<~RUBY
      [100, 5000, 1 << 20].each { |len| DFloat.new(len).seq.then { [_1.sort, _1.cumsum] }.each(&:evaluate) }
      x = DFloat.new(5000).seq
      [x.reshape(50, 100).cumsum(axis: 0), x.convolve(x), x.searchsorted(x)].each(&:evaluate)
    RUBY

    expect(output_of(script, fake_cuda(GPUARR_DEVICE: "cuda"))).to eq ""
  end

  describe "a launch that could outlast a watchdog" do
    def launches(**env)
      script = "x = SFloat.new(200_000).seq.evaluate; warn :start; NMath.exp(x[true, :new] - x).sum(axis: 1).evaluate"
      output_of(script, fake_cuda(GPUARR_DEVICE: "cuda", FAKE_TELL_LAUNCHES: "1", **env))[/start\n\K.*/m].lines.tally
    end

    it "is split only where there is one, or a limit is set" do
      expect(launches).to eq("launched\n" => 1)
      expect([launches(FAKE_WATCHDOG: "1"), launches(GPUARR_LAUNCH_MS: "500")]).to all(match("launched\n" => be > 10))
    end

    it "refuses a limit that is not a positive number" do
      expect(output_of(work, fake_cuda(GPUARR_DEVICE: "cuda", GPUARR_LAUNCH_MS: "0"))).to match(/LAUNCH_MS must be/)
    end
  end

  it "names the GPUs that there are when asked for another" do
    expect(output_of(work, some_gpu(GPUARR_DEVICE: "cuda:99"))).to match(/\Athere is no GPU cuda:99.*at most cuda:\d/)
  end

  it "raises a launch that fails, and a kernel that faults" do
    %w[FAKE_LAUNCH FAKE_QUERY].each do |fault|
      script = "Gpuarr.device; ENV['#{fault}'] = '700'; #{work}"
      expect(output_of(script, fake_cuda(GPUARR_DEVICE: "cuda"))).to match(/kernel.*CUDA_ERROR_ILLEGAL_ADDRESS/)
    end
  end

  it "keeps raising a launch that failed after its call had returned" do
    skip "one core launches by itself" if Gpuarr.with_device(:cpu) { Gpuarr.device_name }.end_with?(" 1 threads)")
    script = <<~RUBY
      m = SFloat.zeros(4, 8)
      print((loop { m[1, true] = 1 } rescue $!.message), "\n")
      2.times { print((m.to_a rescue $!.message), "\n") }
    RUBY

    expect(output_of(script, fake_cuda(GPUARR_DEVICE: "cuda", FAKE_LAUNCH_ELSEWHERE: "2")).lines)
      .to match([/launching a kernel.*OUT_OF_MEMORY/] * 3)
  end

  describe "the kernel cache on disk" do
    around { |example| Dir.mktmpdir { (@folder = _1) && example.run } }

    def compiles(**env)
      env = fake_cuda(GPUARR_DEVICE: "cuda", FAKE_TELL: "1", GPUARR_CACHE_DIR: @folder, **env)
      output_of("DFloat.new(3).seq.evaluate", env).tap { expect(_1).to match(/\A(compiled\n)*\z/) }.lines.size
    end

    def entries = Dir.glob("#{@folder}/**/*.kernel")

    # A compiler is tried once, with a kernel of its own.
    it "serves the next process, unless its compiler or GPU differs" do
      expect([compiles, compiles, compiles(FAKE_NVRTC_MINOR: "1"), compiles(FAKE_ARCHITECTURE: "8")]).to eq [2, 0, 2, 2]
      expect(entries.map { File.stat(_1).mode & 0o077 }).to eq [0] * 6
    end

    it "replaces a truncated entry" do
      compiles
      entries.each { File.truncate(_1, 100) }
      expect([compiles, compiles]).to eq [2, 0]
    end

    it "is done without when the home cannot be written" do
      File.write(home = File.join(@folder, "home"), "")
      expect(Array.new(2) { compiles(GPUARR_CACHE_DIR: nil, XDG_CACHE_HOME: nil, HOME: home) }).to eq [2, 2]
    end
  end
end
