package demo;

import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.nio.channels.Pipe;
import java.util.concurrent.locks.LockSupport;

/** One thread computes. Another waits in native code, where the JVM still calls it runnable. */
public class Primes {
    static volatile long found;
    static volatile boolean isOver;

    static class Sieve {
        static long search(long limit) {
            long count = 0;
            for (long n = 3, d = 2; n < limit; ) if (n % d == 0 || ++d * d > n) { d = 2; n++; count++; } // in search
            return count;
        }
    }

    static void work() {
        while (!isOver) {
            found += Sieve.search(50_000); // in work
        }
    }

    /** On a busy machine, a thread that read its own CPU clock would be preempted right there. */
    static void stopAfter600Ms(Thread worker) {
        while (ManagementFactory.getThreadMXBean().getThreadCpuTime(worker.getId()) < 600_000_000) {
            LockSupport.parkNanos(2_000_000);
        }
        isOver = true;
    }

    public static void main(String[] words) throws IOException, InterruptedException {
        Pipe pipe = Pipe.open();
        Thread worker = new Thread(() -> {
            work();
            try {
                pipe.sink().close();
            } catch (IOException e) {
                System.exit(1);
            }
        }, "worker");
        ManagementFactory.getThreadMXBean();
        worker.start();
        new Thread(() -> stopAfter600Ms(worker), "timer").start();
        pipe.source().read(ByteBuffer.allocate(1));
        worker.join();
        System.out.println("done");
    }
}
